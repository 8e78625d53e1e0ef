basic_auth_users:
  prometheus: $2y$04$hunter2hunter2hunter2hunter2hunter2hunter2hunter2hunt
  grafana: "$2y$04$hunter2hunter2hunter2hunter2hunter2hunter2hunter2hunt"
http_server_config:
  http2: false
