"""What tests share. Import it as `support`: `from support.cli import run_cli`.

paths   the checkout, and the optional `../shared` folder beside it
cli     run the command; start a server on a free port
har     write a small HAR from a list of calls
envs    separate, cached virtual environments for clients and frameworks
"""
