from refimpl.cli import main

main()
