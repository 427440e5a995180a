apiVersion: v2
name: cloister
description: One cell of a governed AI fabric
type: application
version: 0.1.0
appVersion: 0.1.0
