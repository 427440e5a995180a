version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
  # Its names are the standard's.
  ignore:
    - proto/grpc
breaking:
  use:
    - FILE
