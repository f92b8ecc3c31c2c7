"""How far weights can move before they no longer realize the task."""
