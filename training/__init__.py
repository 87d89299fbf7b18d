"""Good images or rows in, a checkpoint out. `training.train.train` is the way in."""
