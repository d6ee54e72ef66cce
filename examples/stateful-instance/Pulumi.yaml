name: stateful-instance
description: One server whose data volume follows it to each new AMI.
runtime: yaml
config:
  # The server's image. Change it to replace the server.
  amiId:
    type: string
  subnetId:
    type: string
  # The subnet's zone. A volume never leaves its zone.
  availabilityZone:
    type: string
  # How long the new server must stay healthy before it gets the volume.
  bakeSeconds:
    type: integer
    default: 60

resources:
  template:
    type: ec2ops:ManagedLaunchTemplate
    properties:
      imageId: ${amiId}
      instanceType: t3.micro
  server:
    type: ec2ops:RollingAsg
    properties:
      launchTemplate: ${template.ref}
      vpcZoneIdentifiers:
        - ${subnetId}
      minSize: 1
      maxSize: 1
      rollout:
        # The old server shuts down, and so lets go of the volume, before the new one starts.
        terminateFirst: true
        bakeSeconds: ${bakeSeconds}
  data:
    type: ec2ops:DetachableVolume
    properties:
      availabilityZone: ${availabilityZone}
      size: 20
      encrypted: true
      instanceId: ${server.instances[0].instanceId}
      deviceName: /dev/sdf
      # `pulumi destroy` leaves the mounted volume alone, and the server releases it as it shuts down.
      skipDestroy: true

outputs:
  group: ${server.name}
  volumeId: ${data.volumeId}
  devicePath: ${data.devicePath}
