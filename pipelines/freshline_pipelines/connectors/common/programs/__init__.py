"""Sources that are read through another program: `git` and `rclone`."""
