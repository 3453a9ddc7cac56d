"""The image families. Adding one is adding a row."""

from typing import NamedTuple


class Step(NamedTuple):
    """One source of options in a start script. Later steps win."""

    variable: str = ""
    default: str = ""  # used when the variable is empty, or no file is mounted
    flags: str = ""  # for a variable that holds a bare value: the flags made of it, with {} for the value
    unless: tuple[str, ...] = ()  # skipped when one of these variables has a value
    files: str = ""  # a pattern for mounted files of options, one a line
    converts: bool = False  # the script reads the value itself, in more spellings than the JVM does


class Family(NamedTuple):
    """Rows may share a name: the first whose `programs` and `before` fit is used."""

    name: str
    images: tuple[str, ...]  # patterns for the repository without its registry; `library/` marks an official image
    programs: str  # a pattern for the commands that start the server; empty for an image with no start script
    steps: tuple[Step, ...] = ()
    sizer: str = ""  # how the script works out a heap that nobody stated; see sizers.py
    before: tuple[int, ...] = ()  # the row is for tags below this version
    unsets: tuple[str, ...] = ()
    may_read: tuple[str, ...] = ()  # common variables that some releases of the script read
    empty_counts: bool = False  # a variable that is set but empty still replaces the default
    subcommands: bool = False  # `args` go to the start script; otherwise they replace it
    is_jdk: bool = False  # the image's version is that of its JDK
    off_heap: tuple[str, ...] = ()  # variables that size a cache outside the heap


def _variables(names: str, unless: tuple[str, ...] = ()) -> tuple[Step, ...]:
    return tuple(Step(name, unless=unless) for name in names.split())


def _search_engine(name: str, variable: str, default: str) -> tuple[Step, ...]:
    config = f"/usr/share/{name}/config"
    return (
        Step(files=f"{config}/jvm.options", default=default),
        Step(files=f"{config}/jvm.options.d/*.options"),
        Step(variable),
    )


def _kafka(default: str) -> tuple[Step, ...]:
    return (Step("KAFKA_HEAP_OPTS", default), *_variables("KAFKA_JVM_PERFORMANCE_OPTS KAFKA_JMX_OPTS KAFKA_OPTS"))


_BOTH = "-Xms{} -Xmx{}"
_ONE_GIB = "-Xms1g -Xmx1g"
_SMALL = "-Xms64m -Xmx512m"
_TOOL_OPTIONS = ("JAVA_TOOL_OPTIONS",)
_JAVA_OPTS = ("JAVA_OPTS",)
_CONNECT = r"connect-(distributed|standalone|mirror-maker)(\.sh)?"
_RED_HAT = r"run-java\.sh|run"
_ELASTICSEARCH = "elasticsearch|eswrapper"
_PULSAR_TAIL = _variables("PULSAR_GC PULSAR_EXTRA_OPTS")
_JDK_IMAGES = (
    "library/eclipse-temurin",
    "library/openjdk",
    "library/java",
    "library/amazoncorretto",
    "library/sapmachine",
    "library/adoptopenjdk",
    "library/ibm-semeru-runtimes",
    "adoptopenjdk/openjdk*",
    "amazoncorretto/amazoncorretto",
    "azul/zulu-openjdk*",
    "bellsoft/liberica-openj*",
    "openjdk/jdk",
)

FAMILIES = (
    Family("jdk", _JDK_IMAGES, "", is_jdk=True),
    Family("jib", ("distroless/java*",), "", is_jdk=True),
    Family(
        "ubi-openjdk",
        ("ubi8/openjdk-*", "ubi9/openjdk-*", "ubi10/openjdk-*"),
        _RED_HAT,
        (
            Step("JAVA_OPTS"),
            Step("JAVA_MAX_MEM_RATIO", "80", "-XX:MaxRAMPercentage={}.0", _JAVA_OPTS, converts=True),
            *_variables("GC_CONTAINER_OPTIONS JAVA_OPTS_APPEND", _JAVA_OPTS),
        ),
        may_read=("JAVA_OPTIONS",),
        empty_counts=True,
        is_jdk=True,
    ),
    Family(
        "rhel7-openjdk",
        ("redhat-openjdk-18/openjdk18-openshift", "openjdk/openjdk-*-rhel7"),
        _RED_HAT,
        _variables("JAVA_OPTS JAVA_OPTS_APPEND"),
        sizer="rhel7",
        may_read=("JAVA_OPTIONS",),
    ),
    Family("paketo", (), "launcher|web", _variables("JAVA_OPTS"), sizer="paketo", subcommands=True),
    Family(
        "tomcat",
        ("library/tomcat",),
        r"catalina\.sh",
        (*_variables("JAVA_OPTS CATALINA_OPTS"), Step(files="/usr/local/tomcat/bin/setenv.sh")),
    ),
    Family("jetty", ("library/jetty",), r"jetty\.sh", _variables("JAVA_OPTIONS")),
    Family(
        "wildfly",
        ("wildfly/wildfly", "jboss/wildfly"),
        r"standalone\.sh",
        (Step("JBOSS_JAVA_SIZING", _SMALL, unless=_JAVA_OPTS), Step("JAVA_OPTS")),
    ),
    Family(
        "keycloak", (), r"kc\.sh", (Step("JAVA_OPTS", _SMALL), Step("JAVA_OPTS_APPEND")), before=(24,), subcommands=True
    ),
    Family(
        "keycloak",
        ("keycloak/keycloak",),
        r"kc\.sh",
        (
            Step(
                "JAVA_OPTS_KC_HEAP",
                "-XX:MaxRAMPercentage=70.0 -XX:MinRAMPercentage=70.0 -XX:InitialRAMPercentage=50.0",
                unless=_JAVA_OPTS,
            ),
            *_variables("JAVA_OPTS JAVA_OPTS_APPEND"),
        ),
        subcommands=True,
    ),
    Family(
        "kafka",
        ("apache/kafka", "confluentinc/cp-kafka", "confluentinc/cp-server", "bitnami/kafka", "bitnamilegacy/kafka"),
        r"kafka-server-start(\.sh)?|run(\.sh)?|launch",
        _kafka(_ONE_GIB),
    ),
    Family("kafka", (), _CONNECT, _kafka("-Xms256m -Xmx2g")),
    Family(
        "kafka-connect",
        ("confluentinc/cp-kafka-connect", "confluentinc/cp-kafka-connect-base", "confluentinc/cp-server-connect"),
        _CONNECT + "|run|launch",
        _kafka("-Xms256m -Xmx2g"),
    ),
    Family(
        "zookeeper",
        ("library/zookeeper",),
        r"zkServer\.sh",
        (Step("ZK_SERVER_HEAP", "1000", "-Xmx{}m"), *_variables("SERVER_JVMFLAGS JVMFLAGS")),
    ),
    Family(
        "elasticsearch",
        (),
        _ELASTICSEARCH,
        _search_engine("elasticsearch", "ES_JAVA_OPTS", _ONE_GIB),
        before=(7, 11),
        unsets=_TOOL_OPTIONS,
    ),
    Family(
        "elasticsearch",
        ("library/elasticsearch", "elasticsearch/elasticsearch", "elasticsearch/elasticsearch-oss"),
        _ELASTICSEARCH,
        _search_engine("elasticsearch", "ES_JAVA_OPTS", ""),
        sizer="elasticsearch",
        unsets=_TOOL_OPTIONS,
    ),
    Family(
        "opensearch",
        ("opensearchproject/opensearch",),
        "opensearch",
        _search_engine("opensearch", "OPENSEARCH_JAVA_OPTS", _ONE_GIB),
        unsets=_TOOL_OPTIONS,
    ),
    Family(
        "logstash",
        ("library/logstash", "logstash/logstash", "logstash/logstash-oss"),
        "logstash",
        (Step(files="/usr/share/logstash/config/jvm.options", default=_ONE_GIB), Step("LS_JAVA_OPTS")),
        unsets=_TOOL_OPTIONS,
    ),
    Family(
        "cassandra",
        ("library/cassandra",),
        "cassandra",
        (
            Step("MAX_HEAP_SIZE", flags=_BOTH),
            Step("MAX_DIRECT_MEMORY_SIZE", flags="-XX:MaxDirectMemorySize={}"),
            Step(files="/etc/cassandra/jvm.options"),
            Step(files="/etc/cassandra/jvm-server.options"),
            *_variables("JVM_OPTS JVM_EXTRA_OPTS"),
        ),
        sizer="cassandra",
    ),
    Family(
        "solr",
        ("library/solr", "apache/solr"),
        r"solr(-foreground|-fg|-precreate|-demo)?",
        (
            Step("SOLR_JAVA_MEM", "-Xms512m -Xmx512m", unless=("SOLR_HEAP",)),
            Step("SOLR_HEAP", flags=_BOTH),
            Step("SOLR_OPTS"),
        ),
    ),
    Family("jenkins", ("jenkins/jenkins",), r"jenkins\.sh", _variables("JAVA_OPTS JENKINS_JAVA_OPTS")),
    Family("nexus", ("sonatype/nexus3",), "nexus", _variables("INSTALL4J_ADD_VM_PARAMS"), sizer="unknown"),
    Family(
        "spark",
        ("library/spark", "apache/spark"),
        "executor",
        (Step("SPARK_EXECUTOR_MEMORY", flags=_BOTH),),
        sizer="unknown",
    ),
    Family(
        "flink",
        ("library/flink", "apache/flink"),
        r"(jobmanager|taskmanager|standalone-job)(\.sh)?",
        sizer="flink",
    ),
    Family(
        "trino",
        ("trinodb/trino",),
        "run-trino|launcher",
        (Step(files="/etc/trino/jvm.config", default="-XX:InitialRAMPercentage=80.0 -XX:MaxRAMPercentage=80.0"),),
    ),
    Family(
        "neo4j",
        ("library/neo4j",),
        "neo4j",
        (
            Step("NEO4J_dbms_memory_heap_max__size", flags="-Xmx{}", converts=True),
            Step("NEO4J_server_memory_heap_max__size", flags="-Xmx{}", converts=True),
        ),
        sizer="unknown",
        may_read=_JAVA_OPTS,
        off_heap=("NEO4J_server_memory_pagecache_size", "NEO4J_dbms_memory_pagecache_size"),
    ),
    Family(
        "pulsar",
        ("apachepulsar/pulsar", "apachepulsar/pulsar-all"),
        "pulsar (broker|proxy|standalone|zookeeper)",
        (Step("PULSAR_MEM", "-Xms2g -Xmx2g -XX:MaxDirectMemorySize=4g"), *_PULSAR_TAIL),
    ),
    Family(
        "pulsar",
        (),
        "pulsar bookie",
        (
            Step("PULSAR_MEM", "-Xms2g -Xmx2g -XX:MaxDirectMemorySize=2g", unless=("BOOKIE_MEM",)),
            *_variables("BOOKIE_MEM BOOKIE_GC BOOKIE_EXTRA_OPTS"),
        ),
    ),
    Family(
        "activemq",
        ("apache/activemq-classic",),
        "activemq",
        (Step("ACTIVEMQ_OPTS_MEMORY", "-Xms64m -Xmx1g", unless=("ACTIVEMQ_OPTS",)), Step("ACTIVEMQ_OPTS")),
    ),
    Family(
        "minecraft",
        ("itzg/minecraft-server",),
        "start",
        (
            Step("JVM_XX_OPTS"),
            Step("MEMORY", "1g", "-Xms{}", ("INIT_MEMORY",)),
            Step("MEMORY", "1g", "-Xmx{}", ("MAX_MEMORY",)),
            Step("INIT_MEMORY", flags="-Xms{}"),
            Step("MAX_MEMORY", flags="-Xmx{}"),
            Step("JVM_OPTS"),
        ),
        empty_counts=True,
    ),
)
FAMILY_NAMES = tuple(dict.fromkeys(family.name for family in FAMILIES))
NOT_A_JVM = "none"  # as a family in the configuration

BARE_SYSTEMS = frozenset(
    ("almalinux", "alpine", "amazonlinux", "centos", "debian", "fedora", "rockylinux", "ubi", "ubi-minimal", "ubuntu")
)

# Sidecars and init containers often share a JVM's variables. An image with one of these last names runs none.
NOT_JVM_IMAGES = frozenset(
    [
        "alpine",
        "bash",
        "busybox",
        "cloud-sql-proxy",
        "curl",
        "envoy",
        "filebeat",
        "fluent-bit",
        "fluentd",
        "gce-proxy",
        "git-sync",
        "golang",
        "haproxy",
        "httpd",
        "kubectl",
        "mariadb",
        "memcached",
        "mongo",
        "mysql",
        "nginx",
        "nginx-unprivileged",
        "node",
        "oauth2-proxy",
        "os-shell",
        "postgres",
        "postgresql",
        "proxyv2",
        "python",
        "rabbitmq",
        "redis",
        "vault",
    ]
)
