"""`forge plan`: a plan for a change to an existing project, checked against that project and changing nothing."""
