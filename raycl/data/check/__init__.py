"""What `raycl check` finds and draws."""
