from .cli.main import ct

ct(prog_name="ct")
