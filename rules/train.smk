TRAIN_SETTINGS = select_settings({} if SETTINGS["train"] is True else SETTINGS["train"])
TRAIN_SETTINGS |= {"seed": SETTINGS["seed"]}
TRAIN_STAMP = STAMPS.make_settings_stamp("train", TRAIN_SETTINGS)


rule train:
    input:
        get_rerun_trigger(TRAIN_STAMP),
        PLAN.bulk_tables,
    output:
        [update(name) for name in TRAINING_RESULTS],
        stamp=TRAIN_STAMP.path,
    log:
        "logs/train.log",
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(2000 + 2 * len(SAMPLE_KEYS)),
        runtime=scale_resource(60),
    params:
        settings=defer_arguments(**TRAIN_SETTINGS),
        stamp=TRAIN_STAMP.format_json,
    shell:
        "step train.train_files {params.settings:q} source=. out=training 2> {log}"
        " && echo {params.stamp:q} > {output.stamp}"
