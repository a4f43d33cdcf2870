# promtool test rules docker/alerts.test.yaml: all is well at 9 minutes, and every alert fires at 30.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - series: up{job="quayside",instance="one"}
        values: 1x9 0x30
      - series: quayside_postgresql_up{job="quayside",instance="one"}
        values: 1x9 0x30
      - series: quayside_rabbitmq_up{job="quayside",instance="one"}
        values: 1x9 0x30
      - series: quayside_lost_deliveries{job="quayside",instance="one"}
        values: 0x9 3x30
      - series: quayside_stalled_subscriptions{job="quayside",instance="one",kind="channel"}
        values: 0x9 2x30
      - series: quayside_dead_letters{job="quayside",instance="one"}
        values: 0x9 4x30
      - series: quayside_failing_webhooks{job="quayside",instance="one"}
        values: 0x9 2x30
      - series: quayside_unapplied_transactions{job="quayside",instance="one"}
        values: 0x9 2x30
      - series: quayside_messages_sent_total{job="quayside",instance="one",status="queued"}
        values: 0x9 1+1x30
      - series: quayside_internal_errors_total{job="quayside",instance="one"}
        values: 0x24 1x15
    alert_rule_test:
      - { alertname: QuaysideGatewayDown, eval_time: 9m }
      - alertname: QuaysideGatewayDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: { job: quayside, instance: one, severity: critical }
            exp_annotations: { summary: one cannot be scraped }
      - { alertname: QuaysidePostgresqlAway, eval_time: 9m }
      - alertname: QuaysidePostgresqlAway
        eval_time: 30m
        exp_alerts:
          - exp_labels: { job: quayside, instance: one, severity: critical }
            exp_annotations: { summary: one cannot reach PostgreSQL }
      - { alertname: QuaysideRabbitmqAway, eval_time: 9m }
      - alertname: QuaysideRabbitmqAway
        eval_time: 30m
        exp_alerts:
          - exp_labels: { job: quayside, instance: one, severity: critical }
            exp_annotations: { summary: RabbitMQ takes no messages from one }
      - { alertname: QuaysideMessagesLost, eval_time: 9m }
      - alertname: QuaysideMessagesLost
        eval_time: 30m
        exp_alerts:
          - exp_labels: { job: quayside, severity: critical }
            exp_annotations: { summary: 3 deliveries were lost in the last 24 hours }
      - { alertname: QuaysideSubscriptionStalled, eval_time: 9m }
      - alertname: QuaysideSubscriptionStalled
        eval_time: 30m
        exp_alerts:
          - exp_labels: { job: quayside, severity: warning }
            exp_annotations: { summary: 2 subscriptions are stalled }
      - { alertname: QuaysideDeadLetters, eval_time: 9m }
      - alertname: QuaysideDeadLetters
        eval_time: 30m
        exp_alerts:
          - exp_labels: { job: quayside, severity: warning }
            exp_annotations: { summary: 4 dead letters await a redrive or a discard }
      - { alertname: QuaysideWebhookFailing, eval_time: 9m }
      - alertname: QuaysideWebhookFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: { job: quayside, severity: warning }
            exp_annotations: { summary: 2 webhooks keep failing }
      - { alertname: QuaysideTransactionUnapplied, eval_time: 9m }
      - alertname: QuaysideTransactionUnapplied
        eval_time: 30m
        exp_alerts:
          - exp_labels: { job: quayside, severity: warning }
            exp_annotations: { summary: 2 transactions are decided but not applied }
      - { alertname: QuaysideVerdictsLate, eval_time: 9m }
      - alertname: QuaysideVerdictsLate
        eval_time: 30m
        exp_alerts:
          - exp_labels: { job: quayside, severity: warning }
            exp_annotations: { summary: Senders keep getting no verdict in time }
      - { alertname: QuaysideInternalErrors, eval_time: 9m }
      - alertname: QuaysideInternalErrors
        eval_time: 30m
        exp_alerts:
          - exp_labels: { job: quayside, instance: one, severity: warning }
            exp_annotations: { summary: one has logged an unexpected failure }
