"""The JVM rules, one a file."""
