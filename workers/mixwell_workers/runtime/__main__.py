from mixwell_workers.runtime.worker import main

main()
