name: image-builder
description: A fleet whose image EC2 Image Builder publishes, and no deploy takes back.
runtime: yaml
config:
  # The image of the template's first version. It is ignored afterwards.
  seedAmiId:
    type: string
  # The subnets to launch in.
  subnetIds:
    type: array
    items:
      type: string
  instanceType:
    type: string
    default: t3.micro
  # How long a new instance must stay healthy before an old one goes.
  bakeSeconds:
    type: integer
    default: 60

resources:
  template:
    type: ec2ops:ManagedLaunchTemplate
    properties:
      imageId: ${seedAmiId}
      preserveImageId: true
      instanceType: ${instanceType}
  group:
    type: ec2ops:RollingAsg
    properties:
      # Under $Default, an `up` rolls out Image Builder's latest version without a refresh.
      launchTemplate:
        id: ${template.launchTemplateId}
        version: $Default
      vpcZoneIdentifiers: ${subnetIds}
      minSize: 2
      maxSize: 4
      rollout:
        bakeSeconds: ${bakeSeconds}
        # Under an alias the group cannot see a version that the same `up` makes. This tells it.
        triggers:
          - ${instanceType}

outputs:
  launchTemplateId: ${template.launchTemplateId}
  group: ${group.name}
