# Prometheus rules for a job named "quayside" that scrapes each gateway. docs/operations.md says what to do about each.
groups:
  - name: quayside
    rules:
      - alert: QuaysideGatewayDown
        expr: up{job="quayside"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot be scraped'
      - alert: QuaysidePostgresqlAway
        expr: quayside_postgresql_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot reach PostgreSQL'
      - alert: QuaysideRabbitmqAway
        expr: quayside_rabbitmq_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'RabbitMQ takes no messages from {{ $labels.instance }}'
      - alert: QuaysideMessagesLost
        expr: max by (job) (quayside_lost_deliveries) > 0
        labels: { severity: critical }
        annotations:
          summary: '{{ $value }} deliveries were lost in the last 24 hours'
      - alert: QuaysideSubscriptionStalled
        expr: max by (job) (quayside_stalled_subscriptions{kind="channel"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} subscriptions are stalled'
      - alert: QuaysideDeadLetters
        expr: max by (job) (quayside_dead_letters) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} dead letters await a redrive or a discard'
      - alert: QuaysideWebhookFailing
        expr: max by (job) (quayside_failing_webhooks) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} webhooks keep failing'
      - alert: QuaysideTransactionUnapplied
        expr: max by (job) (quayside_unapplied_transactions) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} transactions are decided but not applied'
      - alert: QuaysideVerdictsLate
        expr: sum by (job) (rate(quayside_messages_sent_total{status=~"queued|unavailable"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Senders keep getting no verdict in time
      - alert: QuaysideInternalErrors
        expr: increase(quayside_internal_errors_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} has logged an unexpected failure'
