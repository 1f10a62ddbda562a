"""What a project is, and how to run it. It knows nothing of gates.

`discovery` makes a `model.Project` of a folder or a commit. `toolchain`, `layout` and `install` give it a Python and an
installed copy, in which `runner` runs its tests. `index`, `outline` and `state` read its code without running it.
"""
