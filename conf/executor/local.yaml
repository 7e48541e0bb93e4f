description: Processes on this machine
kind: local
