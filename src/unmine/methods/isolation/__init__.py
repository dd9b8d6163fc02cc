"""Running a method in a process of its own, where it can neither hang nor corrupt the job that checks its answer.

A host, started once, forks a process for each call. That is as cheap as a fork, yet safe from any thread, and it
never imports the user's script again. This guards against mistakes; it is no sandbox for hostile code.
"""
