variable "volumeId" { type = string }
variable "instanceId" { type = string }

resource "aws_volume_attachment" "data" {
  volume_id   = var.volumeId
  instance_id = var.instanceId
  device_name = "/dev/sdf"
}
