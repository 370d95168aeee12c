CELL_SETTINGS = select_settings(SETTINGS["cells"]) | {"seed": SETTINGS["seed"]}
CELLS_STAMP = STAMPS.make_settings_stamp("cells", CELL_SETTINGS)


rule cells:
    input:
        get_rerun_trigger(CELLS_STAMP),
    output:
        [update(name) for name in CELL_RESULTS],
        stamp=CELLS_STAMP.path,
    log:
        "logs/cells.log",
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(8000),
        runtime=scale_resource(60),
    params:
        settings=defer_arguments(**CELL_SETTINGS),
        stamp=CELLS_STAMP.format_json,
    shell:
        "step cells.run_cells {params.settings:q} out=cells 2> {log}"
        " && echo {params.stamp:q} > {output.stamp}"
