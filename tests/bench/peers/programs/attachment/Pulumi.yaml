name: attachment
runtime: yaml
config:
  volumeId: { type: string }
  instanceId: { type: string }

resources:
  data:
    type: ec2ops:DetachableVolume
    properties:
      volumeId: ${volumeId}
      instanceId: ${instanceId}
      deviceName: /dev/sdf
