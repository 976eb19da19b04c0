"""Long work. Nothing here knows of networks.

- `executor`: independent jobs, in worker processes or on a cluster
- `progress`: a line that shows how far the work has come
- `interrupts`: Ctrl-C, and the other ways in which a process is ended
"""
