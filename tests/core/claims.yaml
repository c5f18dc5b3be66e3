# Model-labelled claims about passages. The check's rules and bars were chosen on `fitted` alone.
fitted:
  - passage: The meal allowance is £35 a day. Hotels are covered up to £120 a night in London and £85 elsewhere. Alcohol is not reimbursed. Claims must be submitted within 60 days of the trip.
    question: What can I claim for a three-day trip?
    supported:
      - You can claim £105 for meals, which is three days at £35.
      - £105, which is three days at £35.
      - Expense claims are due no later than sixty days after travelling.
      - The company does not pay for alcoholic drinks.
      - A London hotel may cost £35 more a night than one elsewhere.
    unsupported:
      - You can claim £115 for meals, which is three days at £35.
      - Hotels in London are covered up to £85 a night.
      - Alcohol is reimbursed.
      - Taxis to the airport are covered.
      - Claims must be submitted within ninety days of the trip.
  - passage: A payment is declined with code 51 when the account has insufficient funds. The bank retries it twice, 24 hours apart. After the last failure the subscription is suspended and the customer gets an e-mail.
    question: What does code 51 mean?
    supported:
      - Code 51 means insufficient funds.
      - The payment failed because there was not enough money in the account.
      - The customer is notified by e-mail once the final attempt fails.
      - The bank tried the payment again after 24 hours.
    unsupported:
      - Code 51 means that the card has expired.
      - The bank never retries a declined payment.
      - After the last failure the subscription is deleted.
      - The passages do not say what code 51 means.
  - passage: "Staff get 25 days of annual leave and 8 public holidays. Up to five unused days may be carried over, if a manager agrees. Contractors are not entitled to paid leave."
    question: How many days off do staff get in all?
    supported:
      - Staff get 33 days off in all, 25 of annual leave and 8 public holidays.
      - Employees had twenty-five days of annual leave.
      - With a manager's approval, up to 5 unused days can be carried over.
      - Contractors get no paid leave.
    unsupported:
      - Staff get 8 days of annual leave.
      - Contractors are entitled to paid leave.
      - Staff get 28 days of annual leave.
      - Unused days are paid out in cash.
  - passage: "| Plan | Price a month | Seats |\n|---|---|---|\n| Starter | $12 | 3 |\n| Team | $49 | 10 |\n| Business | $199 | 70 |"
    question: What do the plans cost?
    supported:
      - The Team plan costs $49 a month.
      - The Business plan has seventy seats.
      - Starter costs $12 a month and includes 3 seats.
    unsupported:
      - The Team plan costs $199 a month.
      - The Starter plan has 10 seats.
      - The Enterprise plan costs $49 a month.
  - passage: "The server listens on port 9090 by default. Set `storage.retention` to change how long samples are kept; the default is 15 days. Reloading the configuration does not require a restart: send SIGHUP to the process."
    question: Is the default retention 30 days?
    supported:
      - No, samples are kept for 15 days by default.
      - You can reload the configuration without restarting, by sending SIGHUP.
      - The retention period is controlled by `storage.retention`.
    unsupported:
      - Yes, the default retention is 30 days.
      - Reloading the configuration requires a restart.
      - Set `storage.max_age` to change how long samples are kept.
  - passage: Die Kündigungsfrist beträgt dreißig Tage. Überstunden werden nicht ausbezahlt. Die Kantine ist von Montag bis Freitag geöffnet.
    question: Wie lang ist die Kündigungsfrist?
    supported:
      - Die Kündigungsfrist beträgt 30 Tage.
      - Überstunden werden nicht ausbezahlt.
    unsupported:
      - Die Kündigungsfrist beträgt vierzig Tage.
      - Die Überstunden werden ausbezahlt.
held out:
  - passage: Mileage is paid at 45p a mile for cars and 20p for bicycles. Parking costs £6 a day at the Leeds office. Fines are never refunded. Journeys of more than 200 miles need a director's approval.
    question: What does parking cost for four days?
    supported:
      - Parking costs £24 for four days, at £6 a day.
      - Four days of parking come to £24.
      - Cyclists get 20p a mile.
      - A director has to approve any trip longer than two hundred miles.
      - The company will not pay back a fine.
    unsupported:
      - Parking costs £28 for four days.
      - Cars are paid 20p a mile.
      - Fines are refunded.
      - Parking costs £6 a day at the Bristol office.
      - Journeys of more than 200 miles need no approval.
  - passage: If the log shows "no information available", the sensor is offline. Replace its battery, which lasts about eighteen months. The sensor works between 5 and 70 degrees. It is not waterproof, so keep it indoors.
    question: What do I need to know about the sensor?
    supported:
      - The message "no information available" means that the sensor is offline.
      - The battery lasts roughly 18 months.
      - The sensor works at up to seventy degrees.
      - The sensor should be kept inside because water can damage it.
    unsupported:
      - The sensor is waterproof.
      - The battery lasts about 70 months.
      - The battery is recharged over USB.
      - If the log shows "no information available", the sensor is online.
  - passage: New parents get 16 weeks of leave at full pay, and may add 10 weeks unpaid. Tell your manager at least one month before the leave starts. Adoptive parents have the same rights. The leave cannot be split.
    question: How long can parental leave be?
    supported:
      - Parental leave can last 26 weeks, 16 paid and 10 unpaid.
      - Parents received their whole salary for sixteen weeks.
      - People who adopt are treated in the same way.
      - You must give your manager a month's notice.
    unsupported:
      - New parents get 10 weeks of leave at full pay.
      - The leave can be split.
      - Adoptive parents have fewer rights.
      - New parents get 16 weeks of leave at half pay.
  - passage: "Opening hours:\n\n- Library: 9:00 to 17:00\n- Pool: 7:00 to 21:00\n- Museum: closed until 14 March\n\nMembers pay £4 for the pool, and guests £7."
    question: When is the pool open, and what does it cost?
    supported:
      - The pool is open from 7:00 to 21:00.
      - Guests pay £3 more than members for the pool.
      - The museum is shut until 14 March.
    unsupported:
      - The library is open from 7:00 to 21:00.
      - Guests pay £4 for the pool.
      - The pool is free for children.
  - passage: Backups run every night and are kept for 35 days. Only administrators can restore one. Anna Weber approves requests from Marco Diaz. Passwords must have at least twelve characters and do not expire.
    question: Are backups kept for 90 days?
    supported:
      - No, backups are retained for thirty-five days.
      - Restoring a backup is limited to administrators.
      - A password needs 12 characters or more.
    unsupported:
      - Backups are kept for 90 days.
      - Marco Diaz approves requests from Anna Weber.
      - Any user can restore a backup.
  - passage: 退款在三十天内支付。礼品卡不会过期。订单从上海发货。
    question: 退款多久支付？
    supported: [退款在30天内支付。]
    unsupported: [礼品卡会过期。]
  - passage: El plazo de devolución es de catorce días. Los gastos de envío no se reembolsan.
    question: ¿Cuál es el plazo de devolución?
    supported: [El plazo de devolución es de 14 días.]
    unsupported: [Los gastos de envío se reembolsan.]
