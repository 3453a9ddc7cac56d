from headroom_webhook.cli import main

main()
