rule demo_simulate:
    input:
        get_rerun_trigger(STAMPS.demo),
    output:
        reads=[path for sample in PLAN.samples.values() for path in sample.files],
        files=[SETTINGS["samples"], SETTINGS["fasta"], SETTINGS["gtf"], "demo/true_counts.tsv"],
        truth="demo/truth.tsv",
        stamp=STAMPS.demo.path,
    log:
        "logs/demo_simulate.log",
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(1500),
        runtime=scale_resource(10),
    params:
        stamp=STAMPS.demo.format_json,
        plan=defer_arguments(plan=demo.PLAN_PATH),
    shell:
        "step demo.simulate_demo {params.plan:q} out=demo 2> {log}"
        " && echo {params.stamp:q} > {output.stamp}"


rule demo_self_test:
    input:
        truth=rules.demo_simulate.output.truth,
        verdicts="verdicts.tsv",
    output:
        "self_test.txt",
    log:
        "logs/demo_self_test.log",
    localrule: True
    conda:
        "../envs/rnaverdict.yaml"
    resources:
        mem_mb=scale_resource(500),
        runtime=scale_resource(10),
    shell:
        "step demo.run_self_test truth={input.truth} verdicts={input.verdicts}"
        " result={output} 2> {log} && cat {output}"
