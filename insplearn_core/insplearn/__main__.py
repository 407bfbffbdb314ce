from insplearn.cli.main import main

raise SystemExit(main())
