"""What a fit found, in words and tables: for ``summary()``, the command and its report alike."""
