"""A web tier and a pool of workers that take a new AMI without an outage."""

import pulumi
import pulumi_ec2ops as ec2ops

config = pulumi.Config()
source_ami_id = config.require("sourceAmiId")
subnet_ids: list[str] = config.require_object("subnetIds")
target_group_arns: list[str] = config.require_object("targetGroupArns")
bake_seconds = config.require_int("bakeSeconds")

# The web tier, from the three resources.
image = ec2ops.RetainedAmiCopy(
    "image",
    source_ami_id=source_ami_id,
    encrypted=True,
    retention={"keep_last": 2},
)

template = ec2ops.ManagedLaunchTemplate(
    "template",
    image_id=image.image_id,
    instance_type="t3.micro",
    metadata_options={"http_tokens": ec2ops.LaunchTemplateHttpTokens.REQUIRED},
)

web = ec2ops.RollingAsg(
    "web",
    launch_template=template.ref,
    vpc_zone_identifiers=subnet_ids,
    target_group_arns=target_group_arns,
    min_size=2,
    max_size=4,
    rollout={"bake_seconds": bake_seconds},
)

# The workers: the same three in one declaration.
workers = ec2ops.RollingFleet(
    "workers",
    source_ami_id=source_ami_id,
    instance_type="t3.micro",
    subnet_ids=subnet_ids,
    min_size=1,
    max_size=2,
    rollout={"bake_seconds": bake_seconds},
    tags={"Name": "worker"},
)

pulumi.export("webGroup", web.name)
pulumi.export("webImage", image.image_id)
pulumi.export("workerGroup", workers.auto_scaling_group_name)
pulumi.export("workerImage", workers.image_id)
