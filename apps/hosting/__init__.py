"""Runs on GitHub and GitLab: rules approved on an issue, and projects proposed as pull requests."""
