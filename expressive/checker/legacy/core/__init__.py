"""What every rule stands on: the readers, the graph and its lowering, the fold, and operators' laws."""
