from firkin.cli import main

main()
