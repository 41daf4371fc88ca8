from hamkeep.cli.main import main

main()
