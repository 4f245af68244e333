from clipsay.cli import main

main()
