"""The one path to a skill: check the arguments, approve, run, serve `api`."""
