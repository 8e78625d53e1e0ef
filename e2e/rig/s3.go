//go:build e2e

package rig

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// S3 is a running MinIO server that accepts [AccessKey] and [SecretKey].
type S3 struct {
	*Process
	Endpoint string
	Client   *s3.Client
}

// StartS3 starts a store with the given buckets.
func StartS3(t testing.TB, buckets ...string) *S3 {
	t.Helper()
	addr := FreeAddr(t)
	store := &S3{Endpoint: "http://" + addr}
	store.Process = Command{
		Path: Conda(t, "minio-server=2025.01.20.14.49.07", "minio"),
		Args: []string{"server", "--quiet", "--address", addr, t.TempDir()},
		Env: []string{
			"MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey,
			"MINIO_UPDATE=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_BROWSER=off",
			"MINIO_CI_CD=on", // It then takes a folder on the root disk, and less memory.
		},
	}.Start(t)
	store.Client = s3.New(s3.Options{
		BaseEndpoint: aws.String(store.Endpoint),
		UsePathStyle: true,
		Region:       Region,
		Credentials:  credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
	store.Until(t, func() error { return answers(t, store.Endpoint+"/minio/health/cluster") })
	for _, bucket := range buckets {
		_, err := store.Client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &bucket})
		Check(t, err)
	}
	return store
}

// Flag returns the exporter's flag for the store.
func (s *S3) Flag() string { return "--s3.endpoint=" + s.Endpoint }
