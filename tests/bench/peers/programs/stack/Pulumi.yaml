name: stack
runtime: yaml
config:
  sourceAmiId: { type: string }
  region: { type: string }
  subnetIds: { type: array, items: { type: string } }
  zone: { type: string }
  instanceId: { type: string }

resources:
  image:
    type: ec2ops:RetainedAmiCopy
    properties:
      name: web
      sourceAmiId: ${sourceAmiId}
      sourceAmiRegion: ${region}
  template:
    type: ec2ops:ManagedLaunchTemplate
    properties:
      name: web
      imageId: ${image.imageId}
      instanceType: t3.micro
  web:
    type: ec2ops:RollingAsg
    properties:
      name: web
      launchTemplate: ${template.ref}
      minSize: 5
      maxSize: 5
      vpcZoneIdentifiers: ${subnetIds}
      healthCheckGracePeriod: 0
  data:
    type: ec2ops:DetachableVolume
    properties:
      availabilityZone: ${zone}
      size: 20
      type: gp3
      instanceId: ${instanceId}
      deviceName: /dev/sdf
