version: 1
controllers: [{use: finalizer-sweep}]
