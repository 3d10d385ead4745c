"""Speed and accuracy beside other imputers, on the same masks in the same run."""
