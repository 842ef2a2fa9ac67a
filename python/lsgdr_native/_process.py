"""What this process is for."""

# Only ``__main__`` clears this, before any estimator is imported. Its process ends with the
# command, so no program can meet an estimator that is not scikit-learn's.
needs_scikit_learn = True
