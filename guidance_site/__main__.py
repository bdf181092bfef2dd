from guidance_site.cli import main

main(prog_name="condensate")
