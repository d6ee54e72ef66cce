// Change EC2 fleets without an outage and without losing data.
package ec2ops
