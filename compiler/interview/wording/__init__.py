"""What the user's words establish with no model: the yardstick against which every draft is measured."""
