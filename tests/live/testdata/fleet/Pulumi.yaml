name: live
description: One of each resource.
runtime: yaml
config:
  run:
    type: string
  sourceAmiId:
    type: string
  subnetId:
    type: string
  instanceId:
    type: string
  volumeSize:
    type: integer
  maxSize:
    type: integer
  stage:
    type: string

resources:
  image:
    type: ec2ops:RetainedAmiCopy
    properties:
      name: ${run}
      sourceAmiId: ${sourceAmiId}
      tags:
        stage: ${stage}
  template:
    type: ec2ops:ManagedLaunchTemplate
    properties:
      name: ${run}
      imageId: ${image.imageId}
      instanceType: t3.micro
      metadataOptions:
        httpTokens: required
  group:
    type: ec2ops:RollingAsg
    properties:
      name: ${run}
      launchTemplate: ${template.ref}
      vpcZoneIdentifiers:
        - ${subnetId}
      minSize: 2
      maxSize: ${maxSize}
      rollout:
        bakeSeconds: 1
        # moto does not record which version an instance came from, so only a trigger rolls it.
        triggers:
          - ${sourceAmiId}
  data:
    type: ec2ops:DetachableVolume
    properties:
      size: ${volumeSize}
      instanceId: ${instanceId}
      deviceName: /dev/sdf

outputs:
  imageId: ${image.imageId}
  volumeId: ${data.volumeId}
