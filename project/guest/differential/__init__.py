"""The steps that compare old code with new: recording how tests call a function, and calling its versions."""
