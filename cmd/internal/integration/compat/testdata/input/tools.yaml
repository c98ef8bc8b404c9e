tools:
  read_page: {effect: read, trust_class: external_data, data_class: public}
  send_mail: {effect: send, destination_fields: [to], trust_class: verified_internal}
