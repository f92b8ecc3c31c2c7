"""What a running call needs: deadlines, progress, statistics, files and child processes."""
