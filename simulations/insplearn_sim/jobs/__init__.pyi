from .runner import Job as Job, Result as Result, Runner as Runner, Workspace as Workspace
