"""A model of the C preprocessor that follows every AMD target at once.

A *guard* is an #if with its #elif and #else *branches*. `project.Project` walks source files through their #includes,
and records for each branch which targets may take it. A macro that neither the compiler nor the project defines is
*unknown*: the user's build may or may not define it.

`catalog.derived` remembers what is worked out here. The audit drops all of that when it ends.
"""
