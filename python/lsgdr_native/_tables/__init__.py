"""From a table's cells to the core's numbers, for frames and for the command line alike."""
