from axiom.cli import main

main()
