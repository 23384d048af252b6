"""Starting, supervising and stopping the processes that serve."""
